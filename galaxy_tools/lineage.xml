<tool id="methloom_lineage" name="methloom lineage" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>infers methylation change along a tree of cell types</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements">
        <expand macro="lineage_packages"/>
    </expand>
    <expand macro="run" analysis="lineage"/>
    <inputs>
        <expand macro="lineage_study"/>
        <expand macro="lineage_settings"/>
        <expand macro="extras">
            <option value="bed">Switches as BED, for genome browsers</option>
            <option value="nexus">Annotated tree, for FigTree</option>
            <option value="traces">Traces of the chains, for Tracer</option>
        </expand>
    </inputs>
    <outputs>
        <expand macro="results" name="traces" suffix="log" format="tabular" label="Traces">
            <expand macro="if_chosen" name="traces"/>
        </expand>
        <expand macro="result" name="nexus" file="tree.nex" format="nex" label="Annotated tree">
            <expand macro="if_chosen" name="nexus"/>
        </expand>
        <expand macro="result" name="site_states" file="site_states.tsv.gz" format="tabular.gz" label="States of each CpG">
            <filter>method['advanced'].get('site_states')</filter>
        </expand>
        <expand macro="result" name="fitted_tree" file="tree.nwk" format="newick" label="Tree"/>
        <expand macro="result" name="parameters" file="parameters.tsv" label="Parameters"/>
        <!-- Only if chosen, since the next run's form would preselect it as the regions. -->
        <expand macro="result" name="events_bed" file="events.bed" format="bed" label="Switches (BED)">
            <expand macro="if_chosen" name="bed"/>
            <expand macro="if_events"/>
        </expand>
        <expand macro="result" name="events" file="events.tsv" label="Switches">
            <expand macro="if_events"/>
        </expand>
        <expand macro="result" name="branches" file="branches.tsv" label="Branches"/>
        <expand macro="common_results"/>
    </outputs>
    <tests>
        <!-- No sheet, a typed tree, islands from a built-in genome, and names that a shell would run. -->
        <test expect_num_outputs="8">
            <expand macro="test_cells"/>
            <conditional name="tree_source">
                <param name="source" value="typed"/>
                <param name="newick" value="('B cell','it''s &quot;T&quot; $(id)')stem;"/>
            </conditional>
            <conditional name="regions_source">
                <param name="source" value="genome"/>
            </conditional>
            <conditional name="genome">
                <param name="source" value="built_in"/>
                <param name="build" value="tiny"/>
            </conditional>
            <param name="extras" value="bed"/>
            <output name="branches" ftype="tabular">
                <assert_contents>
                    <has_n_lines n="3"/>
                    <has_line_matching expression="B cell\tstem\t0\.\d+\t.*"/>
                </assert_contents>
            </output>
            <output name="fitted_tree" ftype="newick">
                <assert_contents>
                    <has_text text="'it''s &quot;T&quot; $(id)':"/>
                </assert_contents>
            </output>
            <output name="events_bed" ftype="bed">
                <metadata name="dbkey" value="tiny"/>
                <assert_contents>
                    <has_line_matching expression="chr1\t\d+\t\d+\t.*\|hyp(o|er)\t\d+\t\."/>
                </assert_contents>
            </output>
            <output name="run" ftype="json">
                <assert_contents>
                    <has_text text="CpG islands in genome.fa"/>
                    <has_text text="&quot;converged&quot;: true"/>
                </assert_contents>
            </output>
            <expand macro="test_report"/>
        </test>
        <!-- A sheet with the tree and a table of states. Chains that stop early keep their outputs. -->
        <test expect_num_outputs="12" expect_exit_code="3">
            <expand macro="test_states"/>
            <conditional name="method">
                <param name="preset" value="paper"/>
                <section name="advanced">
                    <conditional name="sampler">
                        <param name="name" value="rjmcmc"/>
                        <param name="chains" value="2"/>
                        <param name="max_sweeps" value="10"/>
                    </conditional>
                </section>
            </conditional>
            <param name="extras" value="tables,figures,nexus,traces,multiqc"/>
            <output name="branches" ftype="tabular">
                <assert_contents>
                    <has_line_matching expression="left\tstem\t.*"/>
                </assert_contents>
            </output>
            <output name="nexus" ftype="nex">
                <assert_contents>
                    <has_line line="#NEXUS"/>
                </assert_contents>
            </output>
            <output name="run" ftype="json">
                <assert_contents>
                    <has_text text="&quot;name&quot;: &quot;thresholds&quot;"/>
                    <has_text text="&quot;converged&quot;: false"/>
                </assert_contents>
            </output>
            <output_collection name="traces" type="list" count="2"/>
            <assert_stdout>
                <has_text_matching expression="^WARNING: the chains did not converge"/>
            </assert_stdout>
        </test>
        <!-- A model that brings its own sampler. -->
        <test expect_num_outputs="8">
            <expand macro="test_states"/>
            <conditional name="method">
                <param name="preset" value="_automatic"/>
                <section name="advanced">
                    <conditional name="model">
                        <param name="name" value="lyne"/>
                    </conditional>
                    <param name="site_states" value="true"/>
                </section>
            </conditional>
            <output name="site_states" ftype="tabular.gz" decompress="true">
                <assert_contents>
                    <has_text text="unmethylated"/>
                </assert_contents>
            </output>
            <output name="run" ftype="json">
                <assert_contents>
                    <has_text text="&quot;name&quot;: &quot;maximum-likelihood&quot;"/>
                </assert_contents>
            </output>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Given methylation data from related cell types, it estimates how much methylation changed on each
step of their lineage, and which CpG islands switched as a whole, on which step.

The model (IWE-SSE, Grosser and Metzler 2020) knows two kinds of change: single CpGs that change on
their own, and island-wide events, in which many CpGs of an island change together, as when a gene
is switched on or off. Counting such an event as many separate changes would overstate the distance
between cell types. The CpGs with few reads count for less, so there is no need to filter by depth.

This tool is for bisulfite and long-read data. For MBD-seq or MeDIP-seq, use **methloom dmr**.

@LINEAGE_INPUTS@

**Outputs**

- **Report.** Start here: the answer, whether to trust it, the figures and a methods paragraph.
- **Branches.** One row for each branch, named by the cell type that it leads to: its ``length`` with
  a 95% interval, whether its change ``exceeds_noise``, and any ``global_change`` of the genome.
- **Switches.** Islands whose level probably moved by 0.1 or more, with the branch, the ``change``,
  and the levels in the reads before and after. Keep the rows with a ``q_value`` up to 0.05 for a
  list of which about 5% are wrong.
- **Parameters** of the model, the **tree** with its estimated lengths, and a **record of the run**.

**If the chains did not converge**

The outputs are kept, and the report and each dataset's description say so. Do not rely on them. Run
again: under *Advanced options*, choose the *Sampler* rjmcmc and raise its *Maximum sweeps*.
    ]]></help>
    <expand macro="cite_lineage"/>
</tool>
