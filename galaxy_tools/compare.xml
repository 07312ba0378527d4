<tool id="methloom_compare" name="methloom compare" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>models of methylation change on one lineage</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements">
        <expand macro="compare_packages"/>
    </expand>
    <expand macro="run" analysis="compare"/>
    <inputs>
        <expand macro="lineage_study"/>
        <expand macro="compare_settings"/>
        <expand macro="extras"/>
    </inputs>
    <outputs>
        <expand macro="result" name="lengths" file="lengths.tsv" label="Branch lengths by method"/>
        <expand macro="result" name="models" file="models.tsv" label="Models"/>
        <expand macro="common_results"/>
    </outputs>
    <tests>
        <test expect_num_outputs="6">
            <expand macro="test_states"/>
            <conditional name="method">
                <param name="preset" value="_automatic"/>
                <section name="advanced">
                    <conditional name="sampler">
                        <param name="name" value="rjmcmc"/>
                        <param name="chains" value="2"/>
                        <param name="target_ess" value="100"/>
                    </conditional>
                </section>
            </conditional>
            <param name="extras" value="tables"/>
            <output name="models" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="iwe-sse\t-\d.*"/>
                    <has_line_matching expression="lyne\t-\d.*"/>
                </assert_contents>
            </output>
            <output_collection name="tables" type="list">
                <element name="time_fit" ftype="tabular">
                    <assert_contents>
                        <has_text text="adjusted_r2"/>
                    </assert_contents>
                </element>
            </output_collection>
            <expand macro="test_report"/>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Tells you whether island-wide events matter in your data. It fits models with and without them, and
ranks the models by how well they predict CpGs that were hidden from the fit. It also sets their
branch lengths beside simple distances between the samples.

For a p-value, set *Test replicates*: so many data sets are simulated without island-wide events and
analysed like yours. With 99, the smallest p-value is 0.01. Each replicate is a further fit.

@LINEAGE_INPUTS@

**Outputs**

- **Report.** Start here: the answer, whether to trust it, the figures and a methods paragraph.
- **Models**, best first. A higher ``heldout_log_score`` is better.
- **Branch lengths by method.**
- **All tables**, if chosen, add the test's replicates and, if the sheet has a ``time`` column, how
  well each method's lengths follow elapsed time.

If the chains did not converge, the outputs are kept, and the report and each dataset's description
say so.
    ]]></help>
    <expand macro="cite_lineage"/>
</tool>
