<tool id="methloom_count" name="methloom count" version="@TOOL_VERSION@+galaxy@VERSION_SUFFIX@" profile="@PROFILE@" license="MIT">
    <description>one sample's MBD-seq or MeDIP-seq reads in bins</description>
    <macros>
        <import>macros.xml</import>
    </macros>
    <expand macro="requirements">
        <expand macro="count_packages"/>
    </expand>
    <expand macro="run" analysis="count" out="sample.bins"/>
    <inputs>
        <param name="file" type="data" format="data" label="Aligned reads" help="BAM, CRAM or BED. Choose a collection to count all of its samples side by side."/>
        <expand macro="genome" help="Only CRAM files need it."/>
        <expand macro="count_settings"/>
    </inputs>
    <outputs>
        <data name="counts" format="binary" from_work_dir="sample.bins" label="Bin counts: ${tool.name} on ${on_string}">
            <expand macro="build"/>
        </data>
    </outputs>
    <tests>
        <test expect_num_outputs="1">
            <param name="file" value="reads.bed" ftype="bed"/>
            <section name="advanced">
                <param name="bin_size" value="50"/>
            </section>
            <output name="counts" ftype="binary">
                <assert_contents>
                    <has_archive_member path="header.json">
                        <has_text text="&quot;width&quot;: 50"/>
                    </has_archive_member>
                </assert_contents>
            </output>
            <assert_stdout>
                <has_text text="Counted 20 fragments"/>
            </assert_stdout>
        </test>
    </tests>
    <help><![CDATA[
**What it does**

Counts one sample's MBD-seq or MeDIP-seq fragments in bins along the genome, for **methloom dmr**.
A pair of reads counts once. Duplicates and reads of low mapping quality are left out.

**methloom dmr** also reads BAM files itself. Counting first pays for many samples: run on a
collection, it reads them side by side, and every later comparison starts at once. Names are kept.
Count all samples of a study with the same options.

**Output**

A binary file that only methloom reads. Expand it in the history to see how many reads were counted,
and why others were not.
    ]]></help>
    <expand macro="cite_dmr"/>
</tool>
